from arm.footprint import LIMIT_MB, peaks_mb


def test_the_recorder_fits_a_small_device():
    assert max(peaks_mb().values()) < LIMIT_MB
