"""Certificates from Python, with no Prefect and no MLflow."""

from ..tasks.certificate.document import Certificate
from .classifier import CertifiedClassifier, load
from .holdout import certify_holdout
from .predictions import certify_predictions

__all__ = ["Certificate", "CertifiedClassifier", "certify_holdout", "certify_predictions", "load"]
