<system><cpu><pci busid="0000:42:&#10;00.0" class="0x030200"/></cpu></system>
