# The HTML report's script and style are these files, joined in this order.
set(views widgets lanes path source findings compute launches replay set journey timeline)
set(scripts dom ${views} main)
set(styles page ${views} diff)
list(TRANSFORM scripts REPLACE ".+" "${CMAKE_CURRENT_LIST_DIR}/page/\\0.js")
list(TRANSFORM styles REPLACE ".+" "${CMAKE_CURRENT_LIST_DIR}/page/\\0.css")
embed_files(core page_scripts ${scripts})
embed_files(core page_styles ${styles})
