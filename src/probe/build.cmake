file(GLOB probe_sources CONFIGURE_DEPENDS probes/*.cu probes/*.cuh)
file(GLOB probe_figures CONFIGURE_DEPENDS probes/figures/*.txt)
embed_files(core probe_sources ${probe_sources})
embed_files(core probe_figures ${probe_figures})
