"""`turn-models train`"""

from turn_models.training.settings import TrainSettings

SETTINGS = TrainSettings


def run(settings: TrainSettings) -> None:
    from turn_models.training.train import train

    trained = train(settings)
    for name, epoch in trained.training["best_epochs"].items():
        print(f"{name}: kept epoch {epoch}.")
    print(trained.heads[0].tuning)
    print(f"The run is in {trained.folder}. Next: turn-models evaluate --run_dir={trained.folder}")
