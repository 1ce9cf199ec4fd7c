
<?xml version="1.0"?>
<!-- As people write them -- with a blank first line, a bad mesh, and limits left out.
     It has every kind of joint, a massless link, and two fingers of which one mimics the other. -->
<robot name="gantry" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="grey"/> <material name="grey"/>
  <link name="world"/>
  <link name="carriage">
    <inertial>
      <mass value="3 "/>
      <inertia ixx="0.02" iyy="0.03" izz="0.04" ixy="0.001" ixz="0" iyz="0.002"/>
    </inertial>
    <visual><geometry><mesh filename="package://$(arg nowhere)/gone.dae" scale="big"/></geometry></visual>
  </link>
  <link name="gimbal"/>
  <link name="boom">
    <inertial>
      <origin xyz="0.2	0.01 -0.03" rpy="0.3 -0.2 0.5"/>
      <mass value="1.2"/>
      <inertia ixx="0.004" iyy="0.02" izz="0.021" ixy="0" ixz="0.001" iyz="0"/>
    </inertial>
  </link>
  <link name="left">
    <inertial>
      <origin xyz="0.03 0 0"/>
      <mass value="0.2"/>
      <inertia ixx="0.0002" iyy="0.0003" izz="0.0003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="right">
    <inertial>
      <origin xyz="0.04 0 0.01"/>
      <mass value="0.3"/>
      <inertia ixx="0.0002" iyy="0.0003" izz="0.0003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="tip"/>
  <joint name="rail" type="prismatic">
    <parent link="world"/> <child link="carriage"/>
    <origin xyz="0 0 1" rpy="0.1 0 0"/> <axis xyz="0.6 0.8 0"/>
    <limit lower="0.2" upper="1" effort="50" velocity="2"/>
    <dynamics damping="1.5" friction="0.25"/>
  </joint>
  <joint name="slew" type="continuous">
    <parent link="carriage"/> <child link="gimbal"/> <axis xyz="0 0 -1"/>
  </joint>
  <joint name="tilt" type="revolute">
    <parent link="gimbal"/> <child link="boom"/>
    <origin xyz="0 0.05 -0.1" rpy="0 0.2 0.4"/> <axis xyz="0 1 0"/>
    <limit lower="-1" upper="1.5"/>
  </joint>
  <joint name="finger_a" type="revolute">
    <parent link="boom"/> <child link="left"/>
    <origin xyz="0.4 0.02 0"/> <axis xyz="0 0 1"/>
    <limit lower="-1" upper="1" effort="2" velocity="5"/>
  </joint>
  <joint name="finger_b" type="prismatic">
    <parent link="left"/> <child link="right"/>
    <origin xyz="0.05 -0.02 0"/> <axis xyz="1 0 0"/>
    <limit lower="-1" upper="1" effort="2" velocity="5"/>
    <mimic joint="finger_a" multiplier="-0.2" offset="0.1"/>
  </joint>
  <joint name="end" type="fixed">
    <parent link="right"/> <child link="tip"/> <origin xyz="0.05 0 0.02" rpy="1 0 0"/>
  </joint>
  <gazebo><plugin filename="${anything}"/></gazebo>
</robot>
