# The tracked scene.

std_msgs/Header header          # the image's stamp, in target_frame or the image's frame
Object[] objects                # those in view
Object[] supports
uint32[] hidden                 # objects that are out of sight, and not known to be gone
string message                  # says so if there are more objects than the limit
