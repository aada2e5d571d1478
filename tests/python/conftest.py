"""These tests load the library into their own process, by importing the package."""

from support.paths import needs_preloading

# test_under_address_sanitizer then runs them, in a process that has the sanitizer loaded.
collect_ignore_glob = ["*"] if needs_preloading() else []
