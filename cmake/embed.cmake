# embed_files(TARGET SYMBOL FILE...) builds files into TARGET as `const EmbeddedFile SYMBOL[]`.
# With STEMS before the files, their names lose their extensions.
function(embed_files target symbol)
  cmake_parse_arguments(embed STEMS "" "" ${ARGN})
  set(files ${embed_UNPARSED_ARGUMENTS})
  set(output ${CMAKE_BINARY_DIR}/embedded/${symbol}.c)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DOUTPUT=${output} "-DFILES=${files}"
            -DSTEMS=${embed_STEMS} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${files} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  set(arrays "")
  set(table "")
  set(index 0)
  foreach(path IN LISTS FILES)
    get_filename_component(name "${path}" NAME)
    if(STEMS)
      get_filename_component(name "${path}" NAME_WLE)
    endif()
    file(READ "${path}" hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
    string(APPEND arrays "static const unsigned char file${index}[] = {${bytes}0};\n")
    string(APPEND table "{\"${name}\", (const char *)file${index}, sizeof file${index} - 1},\n")
    math(EXPR index "${index} + 1")
  endforeach()
  file(WRITE "${OUTPUT}"
       "#include \"base/embedded.h\"\n${arrays}const EmbeddedFile ${SYMBOL}[] = {\n${table}{0}};\n")
endif()
