// Linked into every program of the address and thread presets. The options are built in because the end-to-end tests
// give each process an environment of their own, and throw its output away.
#include <sanitizer/lsan_interface.h>

extern "C" {

const char* __asan_default_options() {
  return "log_path='" BELLOWS_REPORTS "/address':log_exe_name=1:handle_abort=1:check_initialization_order=1";
}

const char* __ubsan_default_options() { return "print_stacktrace=1"; }

const char* __tsan_default_options() { return "log_path='" BELLOWS_REPORTS "/thread':second_deadlock_stack=1"; }

#if __has_feature(address_sanitizer)
[[noreturn]] void __real__Exit(int status);

// `run` and `plan` leave by _Exit, which would skip the check for leaks. The linker sends them here.
[[noreturn]] void __wrap__Exit(int status) {
  __lsan_do_leak_check();
  __real__Exit(status);
}
#endif
}
