"""Trains on a folder for each class, scores on pictures that were held out, and saves the model.

python examples/train_in_python.py parts parts.pixhop
"""

import sys
from pathlib import Path

from sklearn.metrics import classification_report
from sklearn.model_selection import train_test_split

import pixhop

folder, model_file = sys.argv[1:]
paths = sorted(Path(folder).glob("*/*.png"))
labels = [path.parent.name for path in paths]
train, test, train_labels, test_labels = train_test_split(paths, labels, stratify=labels, random_state=0)

pixhop.PixHopClassifier("fast").fit(train, train_labels).save(model_file)
print(classification_report(test_labels, pixhop.load(model_file).predict(test)))
