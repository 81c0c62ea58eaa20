"""The CUDA kernels beside torch and FAISS on the same GPU, with queries and results on it."""

from functools import partial
from itertools import product

import search_peers as peers
import torch
import vectors
from timing import race, report, summarise

import sszsl

K, SHAPES, BATCHES = 10, ((1_000_000, 768), (100_000, 2048)), (1, 16, 128, 1024)


def _finished(call, *arguments, **options):
    return lambda: (call(*arguments, **options), torch.cuda.synchronize())


def _faiss_flat(rows):
    try:
        import faiss
        import faiss.contrib.torch_utils  # lets FAISS take tensors on the GPU

        index = faiss.GpuIndexFlatL2(faiss.StandardGpuResources(), rows.shape[1])
    except ImportError, AttributeError:
        return {}
    index.add(rows)
    return {"faiss": index.search}


def gpu(options):
    buffer = torch.empty(1 << 29, device="cuda")
    bandwidth = buffer.nbytes / race({"read": _finished(buffer.sum)})["read"]
    print(f"{torch.cuda.get_device_name()}, which reads {bandwidth / 1e9:.0f} GB/s")
    ratios = {"torch": [], "faiss": [], "distances": []}
    for make, (n, d) in product((vectors.clustered, vectors.noise), SHAPES):
        rows, queries = vectors.synthetic(make, n, d, max(BATCHES))
        index, table, queries = (
            sszsl.Index(rows, device="cuda"),
            torch.tensor(rows).cuda(),
            torch.tensor(queries).cuda(),
        )
        assert (index.search(queries, K)[1].cpu().numpy() == sszsl.Index(rows).search(queries, K)[1]).all()
        searches = {"sszsl": index.search, "torch": peers.torch_tuned(table, "cuda"), **_faiss_flat(rows)}
        for size in BATCHES:
            times = race({name: _finished(search, queries[:size], K) for name, search in searches.items()})
            report(f"{make.__name__} {n} x {d}, {size} queries, k={K}", times)
            for name in times.keys() - {"sszsl"}:
                ratios[name].append(times[name] / times["sszsl"])
            if size == 1:
                print(f"  {n * (d + 20) / times['sszsl'] / bandwidth:.0%} of the bandwidth")
            calls = {"sszsl": partial(sszsl.ec_distance, b=table, device="cuda"), "torch": searches["torch"]}
            ratios["distances"].append(
                report("  all pairs", race({name: _finished(call, queries[:size]) for name, call in calls.items()}))
            )
    for name, found in ratios.items():
        summarise(name, found)
