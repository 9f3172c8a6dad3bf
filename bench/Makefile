cuda_baselines: cuda_baselines.cu common.cuh
	nvcc -O3 -std=c++17 -arch=native $< -o $@
