cmake_minimum_required(VERSION 3.20)
project(hag_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/ActionList.msg
  msg/ActionRequest.msg
  msg/GraspCandidate.msg
  msg/GraspCandidateArray.msg
  msg/Gripper.msg
  msg/Object.msg
  msg/ObjectArray.msg
  srv/Ground.srv
  action/FindGrasps.action
  action/Teach.action
  DEPENDENCIES geometry_msgs sensor_msgs std_msgs
)

# rosidl owns the Python package hag_ros and its __init__.py; the nodes move in beside the messages.
install(DIRECTORY hag_ros/ DESTINATION "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}"
  REGEX "hag_ros/+__init__\\.py$" EXCLUDE
  PATTERN "__pycache__" EXCLUDE
)
ament_python_install_package(hag_model)

install(PROGRAMS scripts/camera_node scripts/grounding_node scripts/moveit_node scripts/visualizer_node
  DESTINATION lib/${PROJECT_NAME})
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN "__pycache__" EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()

# CMake exports no include folder from inside the sources, where a `.venv` would have NumPy's.
get_target_property(folders ${PROJECT_NAME}__rosidl_generator_py INTERFACE_INCLUDE_DIRECTORIES)
if(folders)
  list(TRANSFORM folders REPLACE "^(/.*/numpy/.*)$" "$<BUILD_INTERFACE:\\1>")
  set_target_properties(${PROJECT_NAME}__rosidl_generator_py PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
endif()
