<!--
  Eight AMD MI300X with an XGMI link between every two. Each shares a PCIe 5
  switch with a 400 Gbit/s NIC.
  The bus ids are made up.
-->
<system version="2">
  <cpu numaid="0" socket="0" affinity="00000000,0000ffff,ffffffff,00000000,0000ffff,ffffffff" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="143">
    <pci busid="0000:10:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pci busid="0000:12:00.0" class="0x120000" link_speed="32.0 GT/s PCIe" link_width="16">
        <gpu dev="0" sm="304" gcn="gfx942" arch="38911" rank="0" gdr="1">
          <xgmi target="0000:22:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:32:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:42:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:52:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:62:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:72:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:82:00.0" count="1" tclass="0x120000"/>
        </gpu>
      </pci>
      <pci busid="0000:13:00.0" class="0x020700" link_speed="32.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="mlx5_0" dev="0" speed="400000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
    <pci busid="0000:20:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pci busid="0000:22:00.0" class="0x120000" link_speed="32.0 GT/s PCIe" link_width="16">
        <gpu dev="1" sm="304" gcn="gfx942" arch="38911" rank="1" gdr="1">
          <xgmi target="0000:12:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:32:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:42:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:52:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:62:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:72:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:82:00.0" count="1" tclass="0x120000"/>
        </gpu>
      </pci>
      <pci busid="0000:23:00.0" class="0x020700" link_speed="32.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="mlx5_1" dev="1" speed="400000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
    <pci busid="0000:30:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pci busid="0000:32:00.0" class="0x120000" link_speed="32.0 GT/s PCIe" link_width="16">
        <gpu dev="2" sm="304" gcn="gfx942" arch="38911" rank="2" gdr="1">
          <xgmi target="0000:12:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:22:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:42:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:52:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:62:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:72:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:82:00.0" count="1" tclass="0x120000"/>
        </gpu>
      </pci>
      <pci busid="0000:33:00.0" class="0x020700" link_speed="32.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="mlx5_2" dev="2" speed="400000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
    <pci busid="0000:40:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pci busid="0000:42:00.0" class="0x120000" link_speed="32.0 GT/s PCIe" link_width="16">
        <gpu dev="3" sm="304" gcn="gfx942" arch="38911" rank="3" gdr="1">
          <xgmi target="0000:12:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:22:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:32:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:52:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:62:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:72:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:82:00.0" count="1" tclass="0x120000"/>
        </gpu>
      </pci>
      <pci busid="0000:43:00.0" class="0x020700" link_speed="32.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="mlx5_3" dev="3" speed="400000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="1" socket="1" affinity="ffffffff,ffff0000,00000000,ffffffff,ffff0000,00000000" arch="x86_64" vendor="GenuineIntel" familyid="6" modelid="143">
    <pci busid="0000:50:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pci busid="0000:52:00.0" class="0x120000" link_speed="32.0 GT/s PCIe" link_width="16">
        <gpu dev="4" sm="304" gcn="gfx942" arch="38911" rank="4" gdr="1">
          <xgmi target="0000:12:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:22:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:32:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:42:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:62:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:72:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:82:00.0" count="1" tclass="0x120000"/>
        </gpu>
      </pci>
      <pci busid="0000:53:00.0" class="0x020700" link_speed="32.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="mlx5_4" dev="4" speed="400000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
    <pci busid="0000:60:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pci busid="0000:62:00.0" class="0x120000" link_speed="32.0 GT/s PCIe" link_width="16">
        <gpu dev="5" sm="304" gcn="gfx942" arch="38911" rank="5" gdr="1">
          <xgmi target="0000:12:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:22:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:32:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:42:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:52:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:72:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:82:00.0" count="1" tclass="0x120000"/>
        </gpu>
      </pci>
      <pci busid="0000:63:00.0" class="0x020700" link_speed="32.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="mlx5_5" dev="5" speed="400000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
    <pci busid="0000:70:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pci busid="0000:72:00.0" class="0x120000" link_speed="32.0 GT/s PCIe" link_width="16">
        <gpu dev="6" sm="304" gcn="gfx942" arch="38911" rank="6" gdr="1">
          <xgmi target="0000:12:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:22:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:32:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:42:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:52:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:62:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:82:00.0" count="1" tclass="0x120000"/>
        </gpu>
      </pci>
      <pci busid="0000:73:00.0" class="0x020700" link_speed="32.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="mlx5_6" dev="6" speed="400000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
    <pci busid="0000:80:00.0" class="0x060400" link_speed="32.0 GT/s PCIe" link_width="16">
      <pci busid="0000:82:00.0" class="0x120000" link_speed="32.0 GT/s PCIe" link_width="16">
        <gpu dev="7" sm="304" gcn="gfx942" arch="38911" rank="7" gdr="1">
          <xgmi target="0000:12:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:22:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:32:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:42:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:52:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:62:00.0" count="1" tclass="0x120000"/>
          <xgmi target="0000:72:00.0" count="1" tclass="0x120000"/>
        </gpu>
      </pci>
      <pci busid="0000:83:00.0" class="0x020700" link_speed="32.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="mlx5_7" dev="7" speed="400000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
  </cpu>
</system>
