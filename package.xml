<?xml version="1.0"?>
<package format="3">
  <name>depthmaster_ros</name>
  <version>0.1.0</version>
  <description>Metric depth, point clouds and sky masks from one pinhole or 360° camera</description>
  <maintainer email="maintainers@example.org">DepthMaster ROS maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- The node's Python libraries come from pip; see docs/deployment.md. These three are for the
       launch files, which run in the system's Python and not in the virtual environment. -->
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>tf2_ros</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>

  <test_depend>cv_bridge</test_depend>
  <test_depend>lifecycle_msgs</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>sensor_msgs_py</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
