"""Tests in a real browser. It is a package so that the browser closes after the last one."""
