# The gripper that grasps were planned for. Lengths are in metres, and named as the node's parameters are.

string gripper
float64 gripper_opening
float64 finger_length
float64 finger_width
float64 finger_thickness
float64 palm_width
float64 palm_span
float64 palm_length
float64 approach_distance
