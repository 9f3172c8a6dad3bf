package feed

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Place is where a launcher has put this process in its job.
type Place struct {
	// Launcher is "torchrun", "Slurm" or "Kubernetes", or empty for a process on its own,
	// which is rank 0 of 1.
	Launcher    string
	Rank, World int
	// LocalRank counts the ranks on this machine, and GPU is this one's among the GPUs that
	// the process can see.
	LocalRank, GPU int
}

// launchers has the innermost first: torchrun often runs under one of the others. Each is
// known by its sign.
var launchers = []struct{ name, sign, rank, world, localRank string }{
	{"torchrun", "RANK", "RANK", "WORLD_SIZE", "LOCAL_RANK"},
	// A batch script also has SLURM_PROCID and SLURM_NTASKS, but it runs only once.
	{"Slurm", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
	// An Indexed Job does not tell a pod how many there are, so its manifest must.
	{"Kubernetes", "JOB_COMPLETION_INDEX", "JOB_COMPLETION_INDEX", "WORLD_SIZE", "LOCAL_RANK"},
}

// Launched reads the variables that torchrun, Slurm's srun or a Kubernetes Indexed Job
// has set.
func Launched() (Place, error) {
	for _, l := range launchers {
		if os.Getenv(l.sign) == "" {
			continue
		}
		var err error
		number := func(variable string, least int) int {
			n, parseErr := strconv.Atoi(os.Getenv(variable))
			if err == nil && (parseErr != nil || n < least) {
				err = fmt.Errorf("%s is set, as by %s, so %s must be a number from %d up, and it is %q",
					l.sign, l.name, variable, least, os.Getenv(variable))
			}
			return n
		}
		place := Place{Launcher: l.name, Rank: number(l.rank, 0), World: number(l.world, 1)}
		if os.Getenv(l.localRank) != "" {
			place.LocalRank = number(l.localRank, 0)
		}
		// A launcher that gives each rank GPUs of its own numbers them from 0.
		place.GPU = place.LocalRank
		if visible := os.Getenv("CUDA_VISIBLE_DEVICES"); visible != "" {
			place.GPU %= strings.Count(visible, ",") + 1
		}
		if err == nil && place.Rank >= place.World {
			err = fmt.Errorf("%s is %d, which is not below %s (%d)", l.rank, place.Rank, l.world, place.World)
		}
		return place, err
	}
	return Place{World: 1}, nil
}
