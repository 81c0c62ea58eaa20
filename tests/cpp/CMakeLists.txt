add_executable(sszsl_tests engine.cpp)
target_include_directories(sszsl_tests PRIVATE ${PROJECT_SOURCE_DIR}/csrc)
target_link_libraries(sszsl_tests PRIVATE sszsl)
add_test(NAME engine COMMAND sszsl_tests)
