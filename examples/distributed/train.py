"""Trains node embeddings from a feed, as one rank of a job or alone, and resumes from its checkpoint.

    edgefeed serve edges.csv -o feed --negatives 5 --epochs 10 &
    python train.py feed checkpoint.pt
"""

import argparse
import itertools
import os
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from numpy.typing import NDArray
from torch import nn
from torch.utils.data import DataLoader

import edgefeed
from edgefeed.torch import FeedDataset

WIDTH = 16
LEARNING_RATE = 0.02


class Factorization(nn.Module):
    """Scores an edge by the dot product of its ends' vectors. The node types lie end to end in one table."""

    def __init__(self, counts: list[int]) -> None:
        super().__init__()
        self.starts = [0, *itertools.accumulate(counts)]
        self.vectors = nn.Parameter(0.1 * torch.randn(sum(counts), WIDTH))

    def look_up(self, nodes: NDArray[Any], node_type: int) -> torch.Tensor:
        # Unlike plain indexing, index_select adds its gradients in a fixed order on the CPU.
        return self.vectors.index_select(0, torch.from_numpy(nodes + self.starts[node_type]).to(self.vectors.device))

    def forward(self, batch: edgefeed.Batch) -> torch.Tensor:
        """Returns the loss of each positive and negative edge."""
        pairs = batch.pairs()
        sources = self.look_up(batch.sources[pairs.src], batch.source_type)
        targets = self.look_up(batch.targets[pairs.dst], batch.target_type)
        labels = torch.from_numpy(pairs.label).to(self.vectors.device)
        return nn.functional.binary_cross_entropy_with_logits((sources * targets).sum(1), labels, reduction="none")


def step(model: nn.Module, optimizer: torch.optim.Optimizer, batch: edgefeed.Batch) -> float:
    """Follows the mean gradient of all the ranks' edges, and returns their mean loss.

    A padding batch takes the same path, since a rank that skipped it would leave the others waiting. Its sum is 0, where a
    mean of its own would be NaN.
    """
    losses = model(batch)
    loss = losses.sum()
    totals = torch.tensor([loss.item(), len(losses)], device=loss.device)
    dist.all_reduce(totals)
    optimizer.zero_grad()
    (loss * dist.get_world_size() / totals[1]).backward()  # DDP divides by the world size
    optimizer.step()
    return float(totals[0] / totals[1])


def save(state: dict[str, Any], path: Path) -> None:
    """Replaces the checkpoint whole, or not at all."""
    partial = path.with_name(path.name + ".partial")
    with open(partial, "wb") as file:
        torch.save(state, file)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def join_job() -> torch.device:
    place, on_gpu = edgefeed.launched(), torch.cuda.is_available()
    device = torch.device("cuda", place.gpu) if on_gpu else torch.device("cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    # Without a store, the ranks meet at MASTER_ADDR and MASTER_PORT.
    store = dist.HashStore() if place.world == 1 else None
    dist.init_process_group("nccl" if on_gpu else "gloo", store=store, rank=place.rank, world_size=place.world)
    return device


def train(folder: Path, checkpoint: Path, save_every: int) -> None:
    device = join_job()
    dataset = FeedDataset(folder)
    feed = dataset.feed
    torch.manual_seed(0)
    model = Factorization([feed.count(f"nodes_{t}") for t in range(len(feed.layout.node_types))]).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=LEARNING_RATE)
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device)
        dataset.load_state_dict(state["feed"])
        model.load_state_dict(state["model"])
        optimizer.load_state_dict(state["optimizer"])
        print(f"rank {feed.rank} resumes at step {feed.resume(state['feed']['token'])}", flush=True)

    shared = nn.parallel.DistributedDataParallel(model)
    for count, batch in enumerate(DataLoader(dataset, batch_size=None), 1):
        loss = step(shared, optimizer, batch)
        if feed.rank == 0 and (count % save_every == 0 or batch.next == feed.manifest["to"]):
            state = {"feed": dataset.state_dict(batch), "model": model.state_dict(), "optimizer": optimizer.state_dict()}
            save(state, checkpoint)
            print(f"saved at step {batch.next} in epoch {batch.epoch}: loss {loss:.4f}", flush=True)
    # If the last checkpoint fails, every rank must still be there to start again.
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    cli.add_argument("feed", type=Path, help="serve's -o")
    cli.add_argument("checkpoint", type=Path, help="a file that every rank can read")
    cli.add_argument("--save-every", type=int, default=100, metavar="BATCHES")
    args = cli.parse_args()
    train(args.feed, args.checkpoint, args.save_every)
