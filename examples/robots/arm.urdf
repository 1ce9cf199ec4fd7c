<?xml version="1.0"?>
<!-- A small arm: a turret, a shoulder, an elbow and a wrist. -->
<robot name="arm">
  <link name="base"/>
  <link name="turret">
    <inertial>
      <origin xyz="0 0 0.05"/>
      <mass value="2.0"/>
      <inertia ixx="0.01" iyy="0.01" izz="0.008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual><geometry><mesh filename="package://arm/meshes/turret.stl"/></geometry></visual>
  </link>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 0.18"/>
      <mass value="2.5"/>
      <inertia ixx="0.04" iyy="0.04" izz="0.003" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 0.15"/>
      <mass value="1.5"/>
      <inertia ixx="0.018" iyy="0.018" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="hand">
    <inertial>
      <origin xyz="0 0 0.05"/>
      <mass value="0.6"/>
      <inertia ixx="0.001" iyy="0.001" izz="0.0005" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <link name="tool"/>

  <joint name="waist" type="revolute">
    <parent link="base"/> <child link="turret"/>
    <origin xyz="0 0 0.1"/> <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="40" velocity="3"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="turret"/> <child link="upper_arm"/>
    <origin xyz="0 0 0.1"/> <axis xyz="0 1 0"/>
    <limit lower="-1.8" upper="1.8" effort="60" velocity="3"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm"/> <child link="forearm"/>
    <origin xyz="0 0 0.4"/> <axis xyz="0 1 0"/>
    <limit lower="-2.6" upper="2.6" effort="30" velocity="3"/>
  </joint>
  <joint name="wrist" type="revolute">
    <parent link="forearm"/> <child link="hand"/>
    <origin xyz="0 0 0.35"/> <axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="10" velocity="4"/>
  </joint>
  <joint name="flange" type="fixed">
    <parent link="hand"/> <child link="tool"/>
    <origin xyz="0 0 0.12"/>
  </joint>
</robot>
