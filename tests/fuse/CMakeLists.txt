ptxemu_test(fuse_test SOURCES pass_test.cpp rewrite.cpp rules_test.cpp LIBRARIES ptxemu_fuse fmt::fmt)
