"""`turn-models study`"""

from turn_models.studies.settings import StudySettings

SETTINGS = StudySettings


def run(settings: StudySettings) -> None:
    from turn_models.studies.folder import REPORT
    from turn_models.studies.study import study

    print(study(settings).text())
    print(f"\nThe report is {settings.run_dir / REPORT / 'report.html'}.")
