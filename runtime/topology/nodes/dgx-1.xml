<!--
  NVIDIA DGX-1: eight V100s in a hybrid cube mesh of NVLinks. Each pair shares a
  PCIe 3 switch with one 100 Gbit/s NIC.
  The bus ids are made up.
-->
<system version="1">
  <cpu numaid="0" socket="0" affinity="00000000,0fffff00,000fffff" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="79">
    <pci busid="0000:10:00.0" class="0x060400" link_speed="8.0 GT/s PCIe" link_width="16">
      <pci busid="0000:12:00.0" class="0x030200" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="0" sm="70" rank="0" gdr="1">
          <nvlink target="0000:13:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:22:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:23:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:32:00.0" count="2" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:13:00.0" class="0x030200" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="1" sm="70" rank="1" gdr="1">
          <nvlink target="0000:12:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:22:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:23:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:33:00.0" count="1" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:14:00.0" class="0x020700" link_speed="8.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="mlx5_0" dev="0" speed="100000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
    <pci busid="0000:20:00.0" class="0x060400" link_speed="8.0 GT/s PCIe" link_width="16">
      <pci busid="0000:22:00.0" class="0x030200" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="2" sm="70" rank="2" gdr="1">
          <nvlink target="0000:12:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:13:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:23:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:42:00.0" count="2" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:23:00.0" class="0x030200" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="3" sm="70" rank="3" gdr="1">
          <nvlink target="0000:12:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:13:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:22:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:43:00.0" count="1" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:24:00.0" class="0x020700" link_speed="8.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="mlx5_1" dev="1" speed="100000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="1" socket="1" affinity="0000ffff,f00000ff,fff00000" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="79">
    <pci busid="0000:30:00.0" class="0x060400" link_speed="8.0 GT/s PCIe" link_width="16">
      <pci busid="0000:32:00.0" class="0x030200" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="4" sm="70" rank="4" gdr="1">
          <nvlink target="0000:12:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:33:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:42:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:43:00.0" count="1" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:33:00.0" class="0x030200" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="5" sm="70" rank="5" gdr="1">
          <nvlink target="0000:13:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:32:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:42:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:43:00.0" count="2" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:34:00.0" class="0x020700" link_speed="8.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="mlx5_2" dev="2" speed="100000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
    <pci busid="0000:40:00.0" class="0x060400" link_speed="8.0 GT/s PCIe" link_width="16">
      <pci busid="0000:42:00.0" class="0x030200" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="6" sm="70" rank="6" gdr="1">
          <nvlink target="0000:22:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:32:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:33:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:43:00.0" count="2" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:43:00.0" class="0x030200" link_speed="8.0 GT/s PCIe" link_width="16">
        <gpu dev="7" sm="70" rank="7" gdr="1">
          <nvlink target="0000:23:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:32:00.0" count="1" tclass="0x030200"/>
          <nvlink target="0000:33:00.0" count="2" tclass="0x030200"/>
          <nvlink target="0000:42:00.0" count="2" tclass="0x030200"/>
        </gpu>
      </pci>
      <pci busid="0000:44:00.0" class="0x020700" link_speed="8.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="mlx5_3" dev="3" speed="100000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
  </cpu>
</system>
