# The HTML report's script and style are these files, joined in this order.
set(scripts dom widgets lanes path source findings replay set journey main)
list(TRANSFORM scripts REPLACE ".+" "${CMAKE_CURRENT_LIST_DIR}/page/\\0.js")
embed_files(core page_scripts ${scripts})
embed_files(core page_styles ${CMAKE_CURRENT_LIST_DIR}/page/page.css
            ${CMAKE_CURRENT_LIST_DIR}/page/views.css)
