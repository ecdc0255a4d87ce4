add_executable(fleet_churn churn.c)
target_compile_options(fleet_churn PRIVATE ${CLEW_WARNINGS})
