"""`turn-models export`"""

from turn_models.exporting.settings import ExportSettings

SETTINGS = ExportSettings


def run(settings: ExportSettings) -> None:
    from turn_models.exporting.export import export

    for result in export(settings):
        print(result)
