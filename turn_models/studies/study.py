"""The `study` command as a function."""

import importlib
from dataclasses import replace

from turn_models.backend import start_tensorflow
from turn_models.evaluation.report.document import Report
from turn_models.studies import folder as study_folder
from turn_models.studies.corpus import StudyCorpus
from turn_models.studies.settings import StudySettings
from turn_models.training.folder import locked
from turn_models.training.train import check_flags


def study(settings: StudySettings) -> Report:
    """Trains the runs that the folder lacks and writes the report, so an interrupted study carries on."""
    study_folder.refuse_other(settings)
    check_flags(settings.training)
    corpus = StudyCorpus.read(settings.training)
    with locked(settings.run_dir):
        if settings.study != "intentions":  # which only counts
            start_tensorflow()
            from turn_models.training.plan import refuse_idle_flags

            if settings.study != "multitask" and settings.vary != "model":  # where some of the models use each flag
                for change in settings.changes().values() if settings.vary else [{}]:
                    flags = replace(settings.training, **change)
                    refuse_idle_flags(flags, flags)
        report = importlib.import_module(f"turn_models.studies.{settings.study}").run(settings, corpus)
        study_folder.finish(settings, report)
    return report
