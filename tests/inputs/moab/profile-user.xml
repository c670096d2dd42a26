<Data>
<user ID="ines"><Profile Count="2" Duration="3600*2" IC="120*2" MaxCount="48" SpecDuration="3600" StartTime="1718355600,1718359200" TJC="0,1" TPSD="10800.00,5400.00" TPSE="0,16200.00" TPSU="9000.00,4500.00"></Profile></user>
<user ID="omar"><Profile Count="2" Duration="3600*2" IC="120*2" MaxCount="48" SpecDuration="3600" StartTime="1718355600,1718359200" TJC="1,0" TPSD="2400.00,900.00" TPSE="2400.00,0" TPSU="2000.00,800.00"></Profile></user>
<user ID="idle"><Profile Count="0" MaxCount="48" SpecDuration="3600"></Profile></user>
</Data>
