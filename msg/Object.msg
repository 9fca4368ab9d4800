# A loose object, or a level surface that objects stand on.

uint32 id                       # lasts from frame to frame. Objects and supports never share one.
geometry_msgs/Polygon outline   # in pixels; empty for a support
bool has_box                    # false without depth
geometry_msgs/Pose pose         # of its box's middle. z is up, or the axis nearest to up; x is the longer of the others.
geometry_msgs/Vector3 size      # metres
uint32[] rests_on               # the objects that carry it, or the support that it stands on
