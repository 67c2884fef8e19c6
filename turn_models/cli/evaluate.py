"""`turn-models evaluate`"""

from turn_models.evaluation.settings import EvaluateSettings

SETTINGS = EvaluateSettings


def run(settings: EvaluateSettings) -> None:
    from turn_models.evaluation.evaluate import evaluate

    print(evaluate(settings).text())
    print(f"\nThe report is {(settings.report_dir or settings.run_dir / 'report') / 'report.html'}.")
