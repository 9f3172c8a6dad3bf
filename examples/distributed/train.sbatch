#!/usr/bin/env bash
# One task for each rank. Submit it from this folder, with the job's size and its GPUs if any:
#
#   sbatch --nodes 2 --ntasks-per-node 4 --gpus-per-node 4 train.sbatch CHECKPOINT SRC [serve's flags]
#
# A job that is requeued, or submitted again with any size, carries on from CHECKPOINT.
#SBATCH --job-name=edgefeed
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# This script runs on the first node, as rank 0 does.
export MASTER_ADDR=$SLURMD_NODENAME
export MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))

# Each node has a folder of its own under this name, in memory. This script removes it
# after a job that ends by itself, and the tasks do when one is cancelled and can start no step.
feed=/dev/shm/edgefeed-$SLURM_JOB_ID
trap 'srun --overlap --ntasks "$SLURM_JOB_NUM_NODES" --ntasks-per-node 1 rm -rf "$feed"' EXIT
srun --kill-on-bad-exit bash -c "trap 'rm -rf $feed' TERM; ./rank.sh $feed \"\$@\"" rank "$@"
