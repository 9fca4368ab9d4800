"""A scene as messages."""

from typing import Any

from geometry_msgs.msg import Vector3
from std_msgs.msg import Header

from hag_model.geometry.transform import Transform
from hag_model.scene import Scene, SceneObject, SceneSupport
from hag_ros.messages.candidates import named, to_polygon, to_pose
from hag_ros.msg import Object, ObjectArray


def to_objects(scene: Scene, header: Header, change: Transform) -> ObjectArray:
    """`change` places the scene's frame in the header's."""

    def boxed(one: SceneObject | SceneSupport, **fields: Any) -> Object:
        message = Object(id=one.id, **fields)
        if one.pose and one.size:
            message.has_box, message.pose, message.size = (
                True,
                to_pose(change @ one.pose),
                Vector3(**named("xyz", one.size)),
            )
        return message

    return ObjectArray(
        header=header,
        objects=[boxed(one, outline=to_polygon(one.outline), rests_on=one.rests_on) for one in scene.objects],
        supports=[boxed(one) for one in scene.supports],
        hidden=scene.hidden,
        message=scene.message,
    )


def to_detections(array: ObjectArray) -> Any:
    """As `vision_msgs/Detection3DArray`: the objects that have a box."""
    from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray

    boxes = {one.id: BoundingBox3D(center=one.pose, size=one.size) for one in array.objects if one.has_box}
    detections = [Detection3D(header=array.header, bbox=box, id=str(number)) for number, box in boxes.items()]
    return Detection3DArray(header=array.header, detections=detections)
