"""`turn-models starter`"""

from turn_models.training.starter import StarterSettings, starter

SETTINGS = StarterSettings


def run(settings: StarterSettings) -> None:
    written = starter(settings)
    print(written.heads[0].tuning)
    print(f"The run is in {written.folder}. Next: turn-models evaluate --run_dir={written.folder} --corpus=PATH")
