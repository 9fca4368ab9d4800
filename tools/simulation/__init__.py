"""Seeded tables of mugs and tools in MuJoCo: generated, rendered with part labels, and grasped."""

# No seed serves two purposes.
TUNING_SEEDS = range(0, 10_000)
TEST_SEEDS = range(10_000, 20_000)
TRAINING_SEEDS = range(20_000, 1_000_000)
