# The answer to a request. It has candidates exactly when its status is OK.

uint8 OK=0
uint8 NOTHING_FOUND=1   # nothing in view affords the action, or the object is not there
uint8 UNKNOWN_ACTION=2
uint8 INVALID_ROI=3     # the region or the point holds no pixel of the image
uint8 NO_FRAME=4        # the camera is silent
uint8 BAD_FRAME=5       # the image cannot be decoded
uint8 INACTIVE=6        # the node is not in its active state
uint8 BUSY=7            # too many service calls are waiting, or the model has not answered in time
uint8 FAILED=8          # an unexpected fault; the log has the details
uint8 NOT_UNDERSTOOD=9  # a word of the phrase cannot be honoured
uint8 UNKNOWN_OBJECT=10 # no object has had that object_id
uint8 OBJECT_GONE=11    # it has left the scene
uint8 OBJECT_HIDDEN=12  # it is out of sight, and may come back

std_msgs/Header header  # the image's stamp, in target_frame or the image's frame; with no image, the time of the answer
string action
uint32 request_id
uint8 status
string message          # why there is no candidate, or why a candidate has no pose
GraspCandidate[] candidates  # best first

geometry_msgs/Polygon[] people  # their outlines, in pixels
geometry_msgs/Pose camera_pose  # the camera's optical axes in the header's frame
string object                   # as it was asked for
Gripper gripper                 # that the grasps were planned for
