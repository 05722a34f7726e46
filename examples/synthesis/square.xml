<!--
  Four GPUs in a square, whose sides are two NVLinks and one by turns.
  docs/synthesis.md makes square_allgather.mlir from it.
-->
<system version="1">
  <cpu numaid="0">
    <pci busid="0000:10:00.0">
      <gpu dev="0" sm="70">
        <nvlink target="0000:11:00.0" count="2"/>
        <nvlink target="0000:13:00.0" count="1"/>
      </gpu>
    </pci>
    <pci busid="0000:11:00.0">
      <gpu dev="1" sm="70">
        <nvlink target="0000:12:00.0" count="1"/>
      </gpu>
    </pci>
    <pci busid="0000:12:00.0">
      <gpu dev="2" sm="70">
        <nvlink target="0000:13:00.0" count="2"/>
      </gpu>
    </pci>
    <pci busid="0000:13:00.0">
      <gpu dev="3" sm="70"/>
    </pci>
  </cpu>
</system>
