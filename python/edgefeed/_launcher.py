import os
from dataclasses import dataclass

from ._errors import FeedError


@dataclass(frozen=True)
class Place:
    """Where a launcher has put this process in its job."""

    launcher: str = ""
    """``torchrun``, ``Slurm`` or ``Kubernetes``; empty for a process on its own."""
    rank: int = 0
    world: int = 1
    local_rank: int = 0
    gpu: int = 0
    """This rank's GPU, among those that the process can see."""


# The name, the variable that gives it away, and those of the rank, the world size and the local rank. The daemon has the
# same list, with the reasons.
_LAUNCHERS = (
    ("torchrun", "RANK", "RANK", "WORLD_SIZE", "LOCAL_RANK"),
    ("Slurm", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"),
    ("Kubernetes", "JOB_COMPLETION_INDEX", "JOB_COMPLETION_INDEX", "WORLD_SIZE", "LOCAL_RANK"),
)


def launched() -> Place:
    """Reads the variables that torchrun, Slurm's srun or a Kubernetes Indexed Job has set, as ``edgefeed serve`` does."""
    found = next((launcher for launcher in _LAUNCHERS if os.environ.get(launcher[1])), None)
    if found is None:
        return Place()
    name, sign, rank_variable, world_variable, local_variable = found

    def number(variable: str, least: int) -> int:
        text = os.environ.get(variable, "")
        if not text.isdecimal() or int(text) < least:
            raise FeedError(f"{sign} is set, as by {name}, so {variable} must be a number from {least} up, and it is {text!r}")
        return int(text)

    rank, world = number(rank_variable, 0), number(world_variable, 1)
    local_rank = number(local_variable, 0) if os.environ.get(local_variable) else 0
    if rank >= world:
        raise FeedError(f"{rank_variable} is {rank}, which is not below {world_variable} ({world})")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "")
    return Place(name, rank, world, local_rank, gpu=local_rank % (visible.count(",") + 1) if visible else local_rank)
