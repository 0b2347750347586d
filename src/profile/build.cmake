# libiberty, which demangles names, has no pkg-config file.
find_library(IBERTY_LIBRARY NAMES iberty_pic iberty REQUIRED)
target_link_libraries(core PUBLIC ${IBERTY_LIBRARY})
