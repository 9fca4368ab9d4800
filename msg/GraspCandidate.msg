# A place to act: a region of the image and, if has_pose, a parallel-jaw grasp on it.

float32 score                  # 0 to 1: it ranks, from the heat and the quality
float32 u                      # pixels from the left
float32 v                      # pixels from the top
geometry_msgs/Polygon outline  # around the region, in pixels (x = u, y = v)

bool has_pose                  # when false, pose and width mean nothing
geometry_msgs/Pose pose        # metres; origin midway between the fingertips, +z approaches, y closes
float32 width                  # metres: the opening to approach with

string reason                  # why there is no pose, such as NEAR_PERSON; empty if there is one
float32 heat                   # 0 to 1: the model's belief in the part
float32 quality                # 0 to 1: how well the fingers hold; 0 without a pose
uint32 object_id               # its object in the scene; for place, what the spot is on
geometry_msgs/Vector3 direction  # a unit vector: where to move after closing; zero without a pose

float32 match                  # 0 to 1: how sure the name is; 1 where none was asked for
bool has_part                  # whether the next four are known, which needs depth
geometry_msgs/Point center     # of the part: an opening, an edge, a face, or the surface itself
geometry_msgs/Vector3 normal   # the way that it faces
geometry_msgs/Vector3 axis     # along its length
geometry_msgs/Vector3 size     # metres along axis, across it, and back along normal
uint32[] under                 # with UNDER_OBJECT, the objects to take first
