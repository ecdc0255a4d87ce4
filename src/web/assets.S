/* The parts of the page that are the same for every profile. CMakeLists.txt builds them. */

	.macro asset name, file
	.globl \name
	.hidden \name
\name:
	.incbin "\file"
\name\()_end:
	.byte 0
	.endm

	.section .rodata
	asset clew_page_style, "page.css"
	asset clew_page_script, "page.js"
	asset clew_page_engine, "engine.wasm"

	.balign 4
	.globl clew_page_engine_size
	.hidden clew_page_engine_size
clew_page_engine_size:
	.long clew_page_engine_end - clew_page_engine

	.section .note.GNU-stack, "", %progbits
