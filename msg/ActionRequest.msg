# What to look for. It holds until the next request.

string action                     # such as "grasp"; empty stops the work
sensor_msgs/RegionOfInterest roi  # zoom in on these pixels; a size of zero means the whole image
uint32 id                         # any number; results carry it back as request_id
bool once                         # answer from one fresh frame, then idle
string object                     # plain words, such as "red mug"; empty means any
float32[<=2] at                   # or the object under this pixel: u, v
uint32 object_id                  # or that object of the scene. For place, the one to be put down.
float32[<=3] size                 # for place, in metres: the length and breadth, or the diameter, of what is put down
