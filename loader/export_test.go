package loader

// WithTinyCapacities makes every estimated buffer start far too small.
func WithTinyCapacities(config Config) Config {
	config.tinyCapacities = true
	return config
}
