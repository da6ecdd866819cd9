"""Certifies a model's spans or boxes with `hlq run` and a simulated annotator.

It uses the throwaway server in LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY.

python benchmarks/regions.py SPANS.jsonl | boxes [--tasks 2000]
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from region_models import detected_shapes, tagged_texts

from hlq_ls_plugin.demo.annotator import SimulatedAnnotator
from hlq_ls_plugin.demo.projects import create_project
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.writes import import_predictions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="rows of `text` and `spans`, or the word boxes")
    parser.add_argument("--tasks", type=int, default=2000)
    args = parser.parse_args()
    if args.source == "boxes":
        cases, shown, tag = detected_shapes(args.tasks), "Image", "RectangleLabels"
    else:
        cases, shown, tag = tagged_texts(Path(args.source), args.tasks), "Text", "Labels"
    names = {value[tag.lower()][0] for _, true, own, _ in cases for value in (*true, *own)}
    labels = "".join(f'<Label value="{name}"/>' for name in sorted(names))
    config = (
        f'<View><{tag} name="label" toName="content">{labels}</{tag}>'
        f'<{shown} name="content" value="${shown.lower()}"/></View>'
    )
    studio = Studio(os.environ["LABEL_STUDIO_URL"], os.environ["LABEL_STUDIO_API_KEY"])
    project, ids = create_project(studio, f"Certified {tag}", config, [case[0] for case in cases])
    annotator = SimulatedAnnotator(project, lambda task: truth[task["id"]])
    questions, truth, predictions, advised_wrong = annotator.questions, {}, [], 0
    for task, (data, true, own, score) in zip(ids, cases, strict=True):
        truth[task], advice = (
            questions.label_in([{"from_name": "label", "value": v} for v in values], data)
            for values in (true, own)
        )
        advised_wrong += not questions.agree(truth[task], advice, 0.5)
        result = questions.result(advice)
        predictions.append({"task": task, "result": result, "score": score, "model_version": "v1"})
    import_predictions(project, predictions)

    command = [sys.executable, "-m", "hlq_ls_plugin", "run", f"--project={project.id}"]
    with subprocess.Popen([*command, "--grace-seconds=1"]) as hlq:
        annotator.work_until(lambda: hlq.poll() is not None)
    final = {
        task["id"]: questions.label_in(task["annotations"][0]["result"], task["data"])
        for task in studio.get(f"{project.path}/export", exportType="JSON")
    }
    wrong = sum(not questions.agree(truth[task], final.get(task), 0.5) for task in ids)
    print(f"The model is wrong on {advised_wrong / len(ids):.1%} of {len(ids):,} tasks.")
    print(f"Human labels: {len(annotator.answered):,}. Final labels wrong: {wrong / len(ids):.1%}.")


if __name__ == "__main__":
    main()
