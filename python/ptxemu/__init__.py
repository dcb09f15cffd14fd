"""ptxemu for scripts: the findings of the run so far, and traces and captures as NumPy arrays."""

from ptxemu._command import Error
from ptxemu._findings import Finding, findings, is_running
from ptxemu._recordings import Buffer, Launch, read_capture, read_trace

__all__ = ["Buffer", "Error", "Finding", "Launch", "findings", "is_running", "read_capture", "read_trace"]
