"""Times sszsl beside its peers. docs/benchmarks.md gives the method.

python bench/run.py [SUITE ...] [--isa avx2] [--data FOLDER]
"""

import argparse
import importlib
import multiprocessing
import os
from pathlib import Path

SUITES = {
    "small": "search_speed",
    "distance": "search_speed",
    "scale": "search_speed",
    "defeat": "search_speed",
    "costs": "search_costs",
    "prefilter": "search_prefilter",
    "accuracy": "classification",
    "teaching": "classification",
    "retrieval": "classification",
    "classify": "interfaces",
    "overheads": "interfaces",
    "page": "interfaces",
    "photos": "interfaces",
    "startup": "interfaces",
}
# These need a GPU or take long, and run only by name.
NAMED = {
    "gpu": "search_gpu",
    "wordnet": "classification",
    "zero_shot": "zero_shot_tables",
    "paper_pairs": "pair_tables",
    "default_pairs": "pair_tables",
}
# Holds every library that has a switch to AVX2, as on a processor with nothing newer.
AVX2 = {
    "SSZSL_ISA": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "FAISS_SIMD_LEVEL": "AVX2",
}


def run_suite(suite, options):
    """Each suite has a process of its own, and so inherits no memory or threads from the last."""
    getattr(importlib.import_module((SUITES | NAMED)[suite]), suite)(options)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"default: {' '.join(SUITES)}; also {' '.join(NAMED)}"
    )
    parser.add_argument("--isa", choices=["avx2"], help="hold sszsl's search and its peers to this instruction set")
    parser.add_argument("--data", type=Path, default=os.environ.get("SSZSL_DATA"), help="default: $SSZSL_DATA")
    parser.add_argument("--only", default="", help="run only the search cases whose data's name holds this text")
    parser.add_argument("--seeds", type=int, default=3, help="of default_pairs")
    parser.add_argument("--quick", action="store_true", help="train paper_pairs as far as two cores can")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES | NAMED):
        parser.error(f"no such suite: {', '.join(unknown)}")
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # Either would keep NumPy off its best kernels.
        os.environ.pop(name, None)
    os.environ.update(AVX2 if options.isa else {})
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "600"  # Some peers download too, and overflow on a huge one.

    print(importlib.import_module("timing").machine())
    for suite in options.suites or SUITES:
        print(f"\n## {suite}", flush=True)
        if not options.data and not (SUITES | NAMED)[suite].startswith("search"):
            print("Needs --data.")
            continue
        process = multiprocessing.get_context("spawn").Process(target=run_suite, args=(suite, options))
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(f"{suite} failed.")


if __name__ == "__main__":
    main()
