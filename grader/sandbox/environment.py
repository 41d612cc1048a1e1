"""The only environment variables that graded code sees when it is confined."""

# A thread pool would escape Landlock, which binds one thread, and only slows small arrays.
ONE_THREAD = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
FIXED = {
    **ONE_THREAD,
    "MKL_THREADING_LAYER": "SEQUENTIAL",  # so that it loads no OpenMP at all
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "MALLOC_TRIM_THRESHOLD_": "8000000",  # else timings mostly show glibc returning memory
}
# Without these, Python or numpy fails to start on some installations.
PASSED_ON = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
