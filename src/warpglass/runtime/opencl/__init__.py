"""An OpenCL 1.2 installable client driver (ICD), one file per chapter of the specification."""
