"""GPU MODE's KernelBot: dataset rows, live boards, harness output and reports."""
