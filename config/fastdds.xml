<?xml version="1.0" encoding="UTF-8"?>
<!--
  Shared memory that holds whole frames; Fast DDS's own is 512 kB. Use it together with
  FASTDDS_BUILTIN_TRANSPORTS=UDPv4, or the small one is still taken first.

  It adds no network transport, so other hosts are reached just as far as ROS's settings allow.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>whole_frames</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="depthmaster" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>whole_frames</transport_id>
      </userTransports>
      <useBuiltinTransports>true</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
