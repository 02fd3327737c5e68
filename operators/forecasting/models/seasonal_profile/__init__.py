"""The forecaster, on arrays alone: profiles fitted each midnight, corrected each hour, with a calibrated spread."""
