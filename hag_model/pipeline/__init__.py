"""A frame and a query in, an answer out. Python, `hag ground` and the node all come through here.

infer    the networks correct the scene, and note with each object what the queries need    slow, at its own pace
respond  select objects, and check their grasps on the newest frame                         every frame
"""

from hag_model.pipeline.records import Answer, Query, Status
from hag_model.pipeline.steps import Pipeline
from hag_model.pipeline.stream import Stream

__all__ = ["Answer", "Pipeline", "Query", "Status", "Stream"]
