<!--
  Four AMD MI250X, as in Frontier and LUMI. Each is two GPUs, joined by four XGMI
  links; between packages there are two, one or none. The 200 Gbit/s NIC that is
  wired to each package is described as sharing a PCIe 4 switch with it.
  The bus ids are made up.
-->
<system version="2">
  <cpu numaid="0" socket="0" affinity="00000000,0000ffff,00000000,0000ffff" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="48">
    <pci busid="0000:30:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:32:00.0" class="0x038000" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="4" sm="110" gcn="gfx90a" arch="38911" rank="4" gdr="1">
          <xgmi target="0000:22:00.0" count="2" tclass="0x038000"/>
          <xgmi target="0000:33:00.0" count="4" tclass="0x038000"/>
          <xgmi target="0000:42:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:33:00.0" class="0x038000" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="5" sm="110" gcn="gfx90a" arch="38911" rank="5" gdr="1">
          <xgmi target="0000:13:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:32:00.0" count="4" tclass="0x038000"/>
          <xgmi target="0000:43:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:34:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="cxi2" dev="2" speed="200000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="1" socket="0" affinity="00000000,ffff0000,00000000,ffff0000" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="48">
    <pci busid="0000:20:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:22:00.0" class="0x038000" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="2" sm="110" gcn="gfx90a" arch="38911" rank="2" gdr="1">
          <xgmi target="0000:12:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:23:00.0" count="4" tclass="0x038000"/>
          <xgmi target="0000:32:00.0" count="2" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:23:00.0" class="0x038000" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="3" sm="110" gcn="gfx90a" arch="38911" rank="3" gdr="1">
          <xgmi target="0000:13:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:22:00.0" count="4" tclass="0x038000"/>
          <xgmi target="0000:43:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:24:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="cxi1" dev="1" speed="200000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="2" socket="0" affinity="0000ffff,00000000,0000ffff,00000000" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="48">
    <pci busid="0000:40:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:42:00.0" class="0x038000" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="6" sm="110" gcn="gfx90a" arch="38911" rank="6" gdr="1">
          <xgmi target="0000:12:00.0" count="2" tclass="0x038000"/>
          <xgmi target="0000:32:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:43:00.0" count="4" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:43:00.0" class="0x038000" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="7" sm="110" gcn="gfx90a" arch="38911" rank="7" gdr="1">
          <xgmi target="0000:23:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:33:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:42:00.0" count="4" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:44:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="cxi3" dev="3" speed="200000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
  </cpu>
  <cpu numaid="3" socket="0" affinity="ffff0000,00000000,ffff0000,00000000" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="48">
    <pci busid="0000:10:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
      <pci busid="0000:12:00.0" class="0x038000" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="0" sm="110" gcn="gfx90a" arch="38911" rank="0" gdr="1">
          <xgmi target="0000:13:00.0" count="4" tclass="0x038000"/>
          <xgmi target="0000:22:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:42:00.0" count="2" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:13:00.0" class="0x038000" link_speed="16.0 GT/s PCIe" link_width="16">
        <gpu dev="1" sm="110" gcn="gfx90a" arch="38911" rank="1" gdr="1">
          <xgmi target="0000:12:00.0" count="4" tclass="0x038000"/>
          <xgmi target="0000:23:00.0" count="1" tclass="0x038000"/>
          <xgmi target="0000:33:00.0" count="1" tclass="0x038000"/>
        </gpu>
      </pci>
      <pci busid="0000:14:00.0" class="0x020000" link_speed="16.0 GT/s PCIe" link_width="16">
        <nic>
          <net name="cxi0" dev="0" speed="200000" port="1" gdr="1"/>
        </nic>
      </pci>
    </pci>
  </cpu>
</system>
